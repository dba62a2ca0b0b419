-- Creates a group, or moves one that has never been read to another start.
-- Returns 0 if the group is missing and may not be created.
local stream = KEYS[1]
local replays = KEYS[2]
local unreadStart = KEYS[3] -- the policy of a group that has had no subscriber
local group = ARGV[1]
local startID = ARGV[2]
local policy = ARGV[3]
local mayCreate = ARGV[4] == '1'
local subscribing = ARGV[5] == '1'

if not findGroup(stream, group) then
  if not mayCreate then
    return 0
  end
  redis.call('XGROUP', 'CREATE', stream, group, startID, 'MKSTREAM')
  redis.call('SET', unreadStart, policy)
end
if not findGroup(replays, group) then
  redis.call('XGROUP', 'CREATE', replays, group, '0', 'MKSTREAM')
end
if subscribing then
  local provisioned = redis.call('GETDEL', unreadStart)
  if provisioned and provisioned ~= policy then
    redis.call('XGROUP', 'SETID', stream, group, startID)
  end
end
return 1
