-- This text precedes every script.

local function microseconds()
  local time = redis.call('TIME')
  return time[1] * 1000000 + time[2]
end

local function milliseconds()
  return math.floor(microseconds() / 1000)
end

-- info runs XINFO, and returns each item as a table by field name.
local function info(...)
  local items = {}
  for i, fields in ipairs(redis.call('XINFO', ...)) do
    items[i] = {}
    for j = 1, #fields, 2 do
      items[i][fields[j]] = fields[j + 1]
    end
  end
  return items
end

local function findGroup(stream, name)
  if redis.call('EXISTS', stream) == 0 then
    return nil
  end
  for _, group in ipairs(info('GROUPS', stream)) do
    if group.name == name then
      return group
    end
  end
end

local function holdsLease(members, name)
  return tonumber(redis.call('HGET', members, name) or 0) > milliseconds()
end

local function isOrdered(member)
  return string.sub(member, 1, 8) == 'ordered-'
end

-- othersHold reports whether an entry is pending for any consumer but these two.
local function othersHold(stream, group, name, alsoName)
  for _, consumer in ipairs(redis.call('XPENDING', stream, group)[4] or {}) do
    if consumer[1] ~= name and consumer[1] ~= alsoName then
      return true
    end
  end
  return false
end

-- The consumer that holds what dead and closed members have left unacked.
local returned = 'returned'
local leaseEnded = 'LEASE the lease has ended'
-- A holder whose lease has ended can make one last read. A new session puts those entries back in order.
local overtaken = 'LEASE an earlier holder has read ahead'

