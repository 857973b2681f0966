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
-- Uses: bulk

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

-- Of a list whose items have a `lease`, gives the records by id. A lease that has ended has none.
function leases.load_all(items)
  local ids = {}
  for n, item in ipairs(items) do
    ids[n] = item.lease
  end
  local by_id = {}
  for n, stored in ipairs(bulk.read('HMGET', key('leases'), ids)) do
    by_id[ids[n]] = stored and cmsgpack.unpack(stored) or nil
  end
  return by_id
end

function leases.store_all(ids, by_id)
  local ids_and_records = {}
  for n, id in ipairs(ids) do
    ids_and_records[2 * n - 1] = id
    ids_and_records[2 * n] = cmsgpack.pack(by_id[id])
  end
  bulk.write('HSET', key('leases'), ids_and_records)
end

-- Has these leases expire in a phase, which is 'offered' or 'claimed'.
function leases.expire_after(phase, ids, term_ms)
  local expires_at = whole(now + term_ms)
  local times_and_ids = {}
  for n, id in ipairs(ids) do
    times_and_ids[2 * n - 1] = expires_at
    times_and_ids[2 * n] = id
  end
  bulk.write('ZADD', key(phase), times_and_ids)
end
