-- Starts, renews or ends a member's lease, and takes back what dead members held.
-- Returns -1 to one that must stand by, else the number of entries that the group has missed.
local streams = {KEYS[1], KEYS[2]}
local members = KEYS[3] -- from a name to the end of its lease
local missed = KEYS[4]
local group = ARGV[1]
local name = ARGV[2]
local action = ARGV[3]
local duration = ARGV[4]

local function takeBack(stream, consumer)
  repeat
    local ids = {}
    for i, pending in ipairs(redis.call('XPENDING', stream, group, '-', '+', 1000, consumer)) do
      ids[i] = pending[1]
    end
    local count = #ids
    if count > 0 then
      ids[count + 1] = 'JUSTID' -- which counts no delivery
      local trimmed = count - #redis.call('XCLAIM', stream, group, returned, 0, unpack(ids))
      if trimmed > 0 then
        redis.call('HINCRBY', missed, group, trimmed)
      end
    end
  until count == 0
  redis.call('XGROUP', 'DELCONSUMER', stream, group, consumer)
end

if action == 'renew' and not holdsLease(members, name) then
  return redis.error_reply(leaseEnded)
end
-- Redis lets a script that starts by deleting go on when it is out of memory, so groups can drain then.
redis.call('HDEL', members, name)

local live = {[returned] = true}
for _, member in ipairs(redis.call('HKEYS', members)) do
  if not holdsLease(members, member) then
    redis.call('HDEL', members, member)
  elseif action == 'start' and (isOrdered(name) or isOrdered(member)) then
    return -1
  else
    live[member] = true
  end
end
if action ~= 'end' then
  redis.call('HSET', members, name, milliseconds() + duration)
  live[name] = true
end

for _, stream in ipairs(streams) do
  if findGroup(stream, group) then
    for _, consumer in ipairs(info('CONSUMERS', stream, group)) do
      if not live[consumer.name] then
        takeBack(stream, consumer.name)
      end
    end
  end
end

if action == 'end' then
  return 0
end
local count = tonumber(redis.call('HGET', missed, group) or 0)
redis.call('HDEL', missed, group)
return count
