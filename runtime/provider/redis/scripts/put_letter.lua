-- Stores a dead letter, unless one has its ID.
local letters = KEYS[1]
local order = KEYS[2]
local groups = KEYS[3]
local group = ARGV[1]
local id = ARGV[2]
local letter = ARGV[3]

redis.call('SADD', groups, group)
-- Listings page by score, so each score must be above the last, whatever the clock does.
local last = tonumber(redis.call('ZRANGE', order, -1, -1, 'WITHSCORES')[2] or 0)
redis.call('ZADD', order, 'NX', string.format('%.0f', math.max(microseconds(), last + 1)), id)
redis.call('HSETNX', letters, id, letter)
return 1
