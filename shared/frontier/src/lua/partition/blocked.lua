-- Input: the most to give. Result: { how many domains are blocked, the names of some }.

local live = '(' .. whole(now)
return finish({
  call('ZCOUNT', key('blocked'), live, '+inf'),
  call('ZRANGEBYSCORE', key('blocked'), live, '+inf', 'LIMIT', 0, input),
})
