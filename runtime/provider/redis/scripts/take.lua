-- Returns 1 to the first instance of a group that asks for a Pub/Sub message.
-- Messages may be equal, so each instance counts how often it has seen this one.
local message = KEYS[1]
local instance = ARGV[1]
local duration = ARGV[2]

local seen = redis.call('HINCRBY', message, instance, 1)
if seen <= tonumber(redis.call('HGET', message, 'taken') or 0) then
  return 0
end
redis.call('HSET', message, 'taken', seen)
redis.call('PEXPIRE', message, duration)
return 1
