-- Applies a stream's limits, and counts for each group what it loses unread. Returns 1 if there is more to do.
local stream = KEYS[1]
local missed = KEYS[2]
local trimAcked = ARGV[1] == '1'
local maxAge = tonumber(ARGV[2])
local maxMessages = tonumber(ARGV[3])
local step = 100

local function precedes(a, b)
  local aTime, aCounter = string.match(a, '(%d+)-(%d+)')
  local bTime, bCounter = string.match(b, '(%d+)-(%d+)')
  if aTime ~= bTime then
    return tonumber(aTime) < tonumber(bTime)
  end
  return tonumber(aCounter) < tonumber(bCounter)
end

if redis.call('EXISTS', stream) == 0 then
  return 0
end
local groups = info('GROUPS', stream)

if trimAcked and #groups > 0 then
  local keepFrom
  for _, group in ipairs(groups) do
    local needed = redis.call('XPENDING', stream, group.name)[2] or group['last-delivered-id']
    if not keepFrom or precedes(needed, keepFrom) then
      keepFrom = needed
    end
  end
  redis.call('XTRIM', stream, 'MINID', keepFrom)
end

local length = redis.call('XLEN', stream)
local dropped = {}
if maxMessages > 0 and length > maxMessages then
  dropped = redis.call('XRANGE', stream, '-', '+', 'COUNT', math.min(step, length - maxMessages))
elseif maxAge > 0 then
  dropped = redis.call('XRANGE', stream, '-', string.format('%.0f', math.max(0, milliseconds() - maxAge)), 'COUNT', step)
end
if #dropped == 0 then
  return 0
end
redis.call('XTRIM', stream, 'MAXLEN', length - #dropped)
for _, group in ipairs(groups) do
  local unread = 0
  for _, entry in ipairs(dropped) do
    if precedes(group['last-delivered-id'], entry[1]) then
      unread = unread + 1
    end
  end
  if unread > 0 then
    redis.call('HINCRBY', missed, group.name, unread)
  end
end
return 1
