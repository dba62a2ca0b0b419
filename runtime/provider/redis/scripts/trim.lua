-- Applies a stream's limits, and counts for each group what it loses unread. Returns 1 if there is more to do.
local stream, missed = unpack(KEYS)
local trimAcked = ARGV[1] == '1'
local maxAge = tonumber(ARGV[2])
local maxMessages = tonumber(ARGV[3])
local step = 100

redis.setresp(3) -- so that XINFO answers with maps
local groups = redis.call('XINFO', 'GROUPS', stream)

if trimAcked and #groups > 0 then
  local keepFrom
  for _, group in ipairs(groups) do
    local needed = redis.call('XPENDING', stream, group.map.name)[2] or group.map['last-delivered-id']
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
  for _, entry in ipairs(dropped) do
    if precedes(group.map['last-delivered-id'], entry[1]) then
      redis.call('HINCRBY', missed, group.map.name, 1)
    end
  end
end
return 1
