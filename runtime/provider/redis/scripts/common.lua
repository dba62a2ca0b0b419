-- This text precedes every script.

local function milliseconds()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- precedes compares the IDs of two entries.
local function precedes(a, b)
  local aTime, aCounter = string.match(a, '(%d+)-(%d+)')
  local bTime, bCounter = string.match(b, '(%d+)-(%d+)')
  if aTime ~= bTime then
    return tonumber(aTime) < tonumber(bTime)
  end
  return tonumber(aCounter) < tonumber(bCounter)
end
