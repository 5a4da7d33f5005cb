-- Every request comes from a user that the server has not seen before.
local prefix, count = "", 0

function init(args)
  prefix = args[1]
end

function request()
  count = count + 1
  return wrk.format(nil, nil, { User = prefix .. count })
end
