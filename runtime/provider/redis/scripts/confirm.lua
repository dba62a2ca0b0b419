-- Fails unless a member may deliver what it has just read by itself.
local stream = KEYS[1]
local members = KEYS[3]
local group = ARGV[1]
local name = ARGV[2]

if not holdsLease(members, name) then
  return redis.error_reply(leaseEnded)
end
if isOrdered(name) and othersHold(stream, group, name) then
  return redis.error_reply(overtaken)
end
return 1
