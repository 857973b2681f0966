-- Steers this partition's offers around a loss of state.
-- Input: step, which is a `LossStep`. Output: is_lost.
-- Uses: rollbacks

if input.step == 'begin' then
  rollbacks.note_loss()
elseif input.step == 'end' then
  call('HDEL', key('mark'), 'is_lost')
elseif input.step == 'rest' then
  call('HSET', key('mark'), 'lost_at', now)
end
return { is_lost = call('HEXISTS', key('mark'), 'is_lost') == 1 }
