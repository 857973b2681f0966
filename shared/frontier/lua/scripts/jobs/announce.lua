-- Appends those of a job's events that are newer than its last, and has them delivered.
-- Input: job, webhook, is_end, is_chat, events = { { id, body } }.
-- Uses: events

local KEEP_SECONDS = 7 * 86400

local newest_id = events.newest_id(input.job)
for _, event in ipairs(input.events) do
  if event.id > newest_id then
    call('ZADD', key('events', input.job), event.id, event.body)
    if input.is_chat then
      -- A chat gets only the last event, so all before this one count as sent.
      call('HSET', key('hook', input.job), 'chat', 1, 'sent', event.id - 1)
    end
    if input.webhook and (input.is_end or not input.is_chat) then
      call('HSET', key('hook', input.job), 'url', input.webhook)
      call('ZADD', key('hooks'), 'NX', now, input.job)
    end
  end
end
if input.is_end then
  call('EXPIRE', key('events', input.job), KEEP_SECONDS)
  call('EXPIRE', key('hook', input.job), KEEP_SECONDS)
end
