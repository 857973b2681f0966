-- One command for many keys, fields or members. Calling a command costs a script more than the command itself takes.
--
-- `name` is the key that comes before the arguments, or nil for a command such as MGET. No arguments mean no command.

-- Well within what `unpack` can give, and even, so that no pair is split.
local ARGUMENTS_A_CALL = 2000

local function call_from(first, command, name, arguments)
  local last = math.min(first + ARGUMENTS_A_CALL - 1, #arguments)
  if name then
    return call(command, name, unpack(arguments, first, last))
  end
  return call(command, unpack(arguments, first, last))
end

function bulk.write(command, name, arguments)
  for first = 1, #arguments, ARGUMENTS_A_CALL do
    call_from(first, command, name, arguments)
  end
end

-- Gives the answer for each argument, in their order.
function bulk.read(command, name, arguments)
  local answers = {}
  for first = 1, #arguments, ARGUMENTS_A_CALL do
    for n, answer in ipairs(call_from(first, command, name, arguments)) do
      answers[first + n - 1] = answer
    end
  end
  return answers
end

function bulk.any_exists(keys)
  for first = 1, #keys, ARGUMENTS_A_CALL do
    if call_from(first, 'EXISTS', nil, keys) > 0 then
      return true
    end
  end
  return false
end

-- As GET for each key. MGET alone would take a key of the wrong type for a missing one.
function bulk.get(keys)
  local values = bulk.read('MGET', nil, keys)
  local missing = {}
  for n, value in ipairs(values) do
    if not value then
      missing[#missing + 1] = keys[n]
    end
  end
  if bulk.any_exists(missing) then
    for _, name in ipairs(missing) do
      call('GET', name)
    end
  end
  return values
end
