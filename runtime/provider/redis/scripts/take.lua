-- Returns 1 to the first listener of a group that asks for a Pub/Sub message.
-- Messages may be equal, so each listener counts how often it has seen this one.
local message = KEYS[1]
local listener, listeningFor, duration = unpack(ARGV)

local taken = tonumber(redis.call('HGET', message, 'taken') or 0)
redis.call('HSETNX', message, 'since', milliseconds())
if milliseconds() - redis.call('HGET', message, 'since') > tonumber(listeningFor) then
  redis.call('HSETNX', message, listener, taken) -- it came too late to see the earlier ones
end
if redis.call('HINCRBY', message, listener, 1) <= taken then
  return 0
end
redis.call('HINCRBY', message, 'taken', 1)
return redis.call('PEXPIRE', message, duration)
