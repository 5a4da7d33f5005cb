-- Raises a count to a floor, adds a cost, and stores the result if that is within a ceiling.
-- Lua's numbers are exact only to 2^53, so every number travels as billions and a rest.
local B = 1e9
local nh, nl, fh, fl, ch, cl, th, tl, life, span = struct.unpack('<I8I4I8I4I8I4I8I4I8I8', ARGV[1])
local time = redis.call('TIME')
local seconds, nanoseconds = tonumber(time[1]), time[2] * 1000
local stored = redis.call('GET', KEYS[1])
local wh, wl, result = 0, 0, 1
if stored then
  if #stored > 19 or not stored:find('^%d+$') then return struct.pack('<BI8I4I8I4', 3, 0, 0, 0, 0) end
  wh, wl = tonumber(stored:sub(1, -10)) or 0, tonumber(stored:sub(-9))
end
local ahead = (nh - seconds) * B + nl - nanoseconds
if ahead > 5e6 or ahead < -B then
  result = 2
elseif ch + cl > 0 then
  local h, l = fh, fl
  if (wh - h) * B + wl - l > 0 then h, l = wh, wl end
  h, l = h + ch, l + cl
  if l >= B then h, l = h + 1, l - B end
  if (h - th) * B + l - tl <= 0 then
    result = 0
    local count = h > 0 and string.format('%d%09d', h, l) or string.format('%d', l)
    if life > 0 then
      local used = ((h - fh) * B + l - fl) / ((th - fh) * B + tl - fl)
      redis.call('SET', KEYS[1], count, 'PX', string.format('%d', life + span * used))
    else
      redis.call('SET', KEYS[1], count)
    end
  end
end
return struct.pack('<BI8I4I8I4', result, wh, wl, seconds, nanoseconds)
