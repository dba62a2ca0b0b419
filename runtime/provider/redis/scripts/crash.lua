-- Changes an entry's crash count, if the member's lease holds, and returns the count.
local members = KEYS[1]
local crashes = KEYS[2]
local name = ARGV[1]
local entry = ARGV[2]
local change = ARGV[3]

if not holdsLease(members, name) then
  return redis.error_reply(leaseEnded)
end
local count = redis.call('HINCRBY', crashes, entry, change)
if count <= 0 then
  redis.call('HDEL', crashes, entry)
end
return count
