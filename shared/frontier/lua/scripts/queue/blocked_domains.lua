-- Lists the domains that are blocked now.
-- Input: most. Output: count, names.

local after_now = '(' .. whole(now)
return {
  count = call('ZCOUNT', key('blocked'), after_now, '+inf'),
  names = call('ZRANGEBYSCORE', key('blocked'), after_now, '+inf', 'LIMIT', 0, input.most),
}
