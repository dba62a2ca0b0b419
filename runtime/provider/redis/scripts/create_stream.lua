-- Creates an empty stream, for which Redis has no command of its own.
local stream = KEYS[1]

if redis.call('EXISTS', stream) == 0 then
  redis.call('XGROUP', 'CREATE', stream, 'evgen', '0', 'MKSTREAM')
  redis.call('XGROUP', 'DESTROY', stream, 'evgen')
end
return 1
