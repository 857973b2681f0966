-- Takes, renews or ends the exclusive lease of an audit on a domain. From the first call on, the domain is offered no
-- visit. The audit may begin once the visits under way have ended, and the delay after them has passed.
-- Input: job, domain, holder, term_ms (0 ends the lease). Output: state = 'waiting', 'granted' or 'blocked'.
-- Uses: domains, jobs, turns

-- Between two audits the jobs get this long to begin a visit.
local TURN_MS = 500

local name = input.domain
local domain = domains.load(name)
local delay = jobs.load(input.job).delay or 0
local audit = domain.audit
local is_ours = audit and audit.holder == input.holder

if input.term_ms == 0 then
  if is_ours then
    if audit.is_granted then
      domain.last_end = now + 1
      domains.set_ready_at(domain, delay)
    end
    domain.audit = nil
    domain.next_audit_at = math.max(domain.ready_at, now) + TURN_MS
    turns.wake(name)
  end
  return { state = 'waiting' }
end

if not is_ours then
  if (audit and audit.ends_at > now) or (domain.next_audit_at or 0) > now then
    return { state = 'waiting' }
  end
  audit = { holder = input.holder }
end
domain.audit = audit
audit.ends_at = now + input.term_ms
if domains.is_blocked(name) then
  return { state = 'blocked' }
end

local is_free = domain.leases == 0 and math.max(domain.ready_at, domain.last_end + delay) <= now
audit.is_granted = audit.is_granted or is_free
if audit.is_granted then
  -- If the renderer dies, the delay counts from the lease's end.
  domain.last_end = audit.ends_at
  domain.last_job = input.job
  domain.site_delay = domain.site_delay or 0
  domains.set_ready_at(domain, delay)
end
return { state = audit.is_granted and 'granted' or 'waiting' }
