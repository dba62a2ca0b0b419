-- Hands entries to a member, if its lease holds: those that were given back, then new ones.
-- Returns the entries of the stream and those of the replays. If there are none, it adds
-- the ID in each after which the next will come.
local stream = KEYS[1]
local replays = KEYS[2]
local members = KEYS[3]
local missed = KEYS[4]
local group = ARGV[1]
local name = ARGV[2]
local room = tonumber(ARGV[3])

if not holdsLease(members, name) then
  return redis.error_reply(leaseEnded)
end
if isOrdered(name) and othersHold(stream, group, name, returned) then
  return redis.error_reply(overtaken)
end

-- claim adds to each entry the number of its deliveries.
local function claim(key)
  local entries = {}
  while room > 0 do
    local pending = redis.call('XPENDING', key, group, '-', '+', room, returned)
    if #pending == 0 then
      break
    end
    for _, item in ipairs(pending) do
      local entry = redis.call('XCLAIM', key, group, name, 0, item[1])[1]
      if entry then
        entry[3] = item[4] + 1
        entries[#entries + 1] = entry
        room = room - 1
      else
        redis.call('HINCRBY', missed, group, 1)
      end
    end
  end
  return entries
end

local function read(key)
  local entries = claim(key)
  local reply = room > 0 and redis.call('XREADGROUP', 'GROUP', group, name, 'COUNT', room, 'STREAMS', key, '>')
  if reply then
    for _, entry in ipairs(reply[1][2]) do
      entries[#entries + 1] = entry
      room = room - 1
    end
  end
  return entries
end

local replayed = read(replays)
local events = read(stream)
if #events + #replayed > 0 then
  return {events, replayed}
end
return {events, replayed, findGroup(stream, group)['last-delivered-id'], findGroup(replays, group)['last-delivered-id']}
