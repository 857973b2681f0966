-- Checks the frontier's Lua: run `luacheck shared/frontier` from here. Its README says how scripts are put together.
--
-- A file may use the prelude's names, and the libraries in its `-- Uses:` line. Of a library it may use only what that
-- library defines, so a misspelt function is found too.

local lfs = require('lfs')
local ROOT = 'shared/frontier/lua/'

std = 'lua51'
max_line_length = 120
read_globals = { 'redis', 'cmsgpack', 'cjson', 'struct', 'bit' }

local function read(path)
  local file = assert(io.open(path))
  local text = file:read('*a')
  file:close()
  return text
end

local function members_of(library)
  local fields = {}
  for line in read(ROOT .. 'lib/' .. library .. '.lua'):gmatch('[^\n]+') do
    local name = line:match('^function ' .. library .. '%.([%w_]+)') or line:match('^' .. library .. '%.([%w_]+) =')
    if name then
      fields[name] = { other_fields = true }
    end
  end
  return { fields = fields }
end

local function configure(path)
  local readable = { 'call', 'key', 'now', 'seconds', 'microseconds', 'whole', 'lowest_score', 'savers' }
  local writable = { 'caught_errors' }
  for used in read(path):gmatch('\n%-%- Uses: ([^\n]+)') do
    for library in used:gmatch('[%w_]+') do
      readable[library] = members_of(library)
    end
  end
  local own_library = path:match('/lib/([%w_]+)%.lua$')
  if own_library then
    writable[own_library] = members_of(own_library)
  else
    table.insert(readable, 'input')
  end
  files[path] = { read_globals = readable, globals = writable }
end

local function configure_folder(folder)
  for name in lfs.dir(folder) do
    if name:match('%.lua$') then
      configure(folder .. name)
    elseif not name:match('%.') then
      configure_folder(folder .. name .. '/')
    end
  end
end

configure_folder(ROOT .. 'lib/')
configure_folder(ROOT .. 'scripts/')
-- Its locals are for the text that follows it, so they look unused or unset here.
files[ROOT .. 'prelude.lua'] = { read_globals = { 'KEYS', 'ARGV' }, ignore = { '211', '221' } }
