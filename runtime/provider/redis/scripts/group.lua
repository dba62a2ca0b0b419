-- Runs one of the actions below for a member of a group. Further arguments are the action's.
local stream, missed, replays, members, crashes, unreadStart, vacancy = unpack(KEYS)
local action, group, name = unpack(ARGV)
local actions = {}
redis.setresp(3) -- so that XINFO answers with maps

local function leaseLeft(member)
  return tonumber(redis.call('HGET', members, member) or 0) - milliseconds()
end

local function isOrdered(member)
  return string.sub(member, 1, 8) == 'ordered-'
end

local function lacksGroup(key)
  return string.find(redis.pcall('XPENDING', key, group).err or '', 'NOGROUP')
end

-- create returns 0 if the group is missing and may not be created. Its first subscriber decides where it starts.
function actions.create(startID, policy, mayCreate)
  if lacksGroup(stream) then
    if mayCreate == '0' then
      return 0
    end
    redis.call('XGROUP', 'CREATE', stream, group, startID, 'MKSTREAM')
    redis.call('SET', unreadStart, policy)
  end
  if lacksGroup(replays) then
    redis.call('XGROUP', 'CREATE', replays, group, '0', 'MKSTREAM')
  end
  local provisioned = name ~= '' and redis.call('GETDEL', unreadStart)
  if provisioned and provisioned ~= policy then
    redis.call('XGROUP', 'SETID', stream, group, startID)
  end
  return 1
end

function actions.renew(duration)
  -- Redis lets a script that starts by deleting go on when it is out of memory, so groups can drain then.
  redis.call('HDEL', members, name)
  redis.call('HSET', members, name, milliseconds() + duration)
  return 0
end

-- join returns 0 with the lease. To one that must stand by, it returns the time left of the holder's.
function actions.join(duration)
  for _, member in ipairs(redis.call('HKEYS', members)) do
    local left = leaseLeft(member)
    if left <= 0 then
      redis.call('HDEL', members, member)
    elseif isOrdered(name) or isOrdered(member) then
      return left
    end
  end
  return actions.renew(duration)
end

-- leave wakes a standby.
function actions.leave()
  redis.call('HDEL', members, name)
  return redis.call('ZADD', vacancy, 0, 'vacant')
end

-- orphans returns the oldest entries that are pending for members with no lease. It removes such members once they have none.
local function orphans(key, limit)
  local found = {}
  for _, consumer in ipairs(redis.call('XINFO', 'CONSUMERS', key, group)) do
    if leaseLeft(consumer.map.name) <= 0 then
      for _, pending in ipairs(redis.call('XPENDING', key, group, '-', '+', limit, consumer.map.name)) do
        found[#found + 1] = {id = pending[1], deliveries = pending[4]}
      end
      if consumer.map.pending == 0 then
        redis.call('XGROUP', 'DELCONSUMER', key, group, consumer.map.name)
      end
    end
  end
  table.sort(found, function(a, b) return precedes(a.id, b.id) end)
  return {unpack(found, 1, math.min(#found, limit))}
end

-- check returns a number that is 0 if there are no orphans, and the number of entries that the group has missed.
function actions.check()
  local count = tonumber(redis.call('HGET', missed, group) or 0)
  redis.call('HDEL', missed, group)
  return {#orphans(replays, 1) + #orphans(stream, 1), count}
end

-- claim answers as XREADGROUP does with CLAIM in later servers: each entry also has its idle time and its deliveries.
function actions.claim(limit)
  local reply = {}
  for i, key in ipairs({replays, stream}) do
    local entries = {}
    for _, orphan in ipairs(orphans(key, limit)) do
      local entry = redis.call('XCLAIM', key, group, name, 0, orphan.id)[1]
      if entry then
        entries[#entries + 1] = {entry[1], entry[2], 0, orphan.deliveries + 1}
      elseif key == stream then
        redis.call('HINCRBY', missed, group, 1)
      end
    end
    reply[i] = {key, entries}
  end
  return reply
end

function actions.countCrash(entry, change)
  return redis.call('HINCRBY', crashes, entry, change)
end

local needsNoLease = {create = true, join = true, leave = true}
if not needsNoLease[action] and leaseLeft(name) <= 0 then
  return redis.error_reply('LEASE the lease has ended')
end
return actions[action](unpack(ARGV, 4))
