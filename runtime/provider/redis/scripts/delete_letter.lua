-- Deletes a dead letter. Unlike a transaction, this works when the server is out of memory.
local letters = KEYS[1]
local order = KEYS[2]
local id = ARGV[1]

redis.call('ZREM', order, id)
return redis.call('HDEL', letters, id)
