-- Stores a dead letter, unless one has its ID.
local letters, order, groups = unpack(KEYS)
local group, id, letter = unpack(ARGV)

redis.call('SADD', groups, group)
local time = redis.call('TIME')
-- Listings page by score, so each score must be above the last, whatever the clock does.
local last = tonumber(redis.call('ZRANGE', order, -1, -1, 'WITHSCORES')[2] or 0)
redis.call('ZADD', order, 'NX', string.format('%.0f', math.max(time[1] * 1000000 + time[2], last + 1)), id)
return redis.call('HSETNX', letters, id, letter)
