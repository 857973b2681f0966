-- A lease's record. Its fields:
--
--   job, domain
--   version     the job's, when it was offered
--   reserved    its pages of the partition's allowance, if the job has a limit
--   delay       the gap between its requests; `site_delay` is the part that the site asks for
--   phase       'offered', then 'claimed' and 'reported', or else 'declined' if it was reported without a claim
--   holder      the call that claimed it
--   granted     for each item, whether politeness allowed the request
--   ended       when it was reported
--   items       one array for each of its URLs, with these places

leases.URL_ID = 1
leases.RANK = 2
leases.COUNTED = 3
leases.IS_PAGE = 4
leases.CHARGED = 5
leases.IS_ASSET = 6
-- True or absent.
leases.IS_REDIRECT_REVISIT = 7

function leases.new_item(url_id, rank, counted, is_page, charged, is_asset, is_redirect_revisit)
  return { url_id, rank, counted, is_page, charged, is_asset, is_redirect_revisit or nil }
end

-- Returns false for a lease that has ended.
function leases.load(id)
  local stored = call('HGET', key('leases'), id)
  return stored and cmsgpack.unpack(stored)
end

function leases.store(id, lease)
  call('HSET', key('leases'), id, cmsgpack.pack(lease))
end
