-- URLs that wait for a retry. Each is a member of `later`, stored as an array.

function retries.encode(job_id, domain, url_id, rank)
  return cmsgpack.pack({ job_id, domain, url_id, rank })
end

function retries.decode(member)
  local job_id, domain, url_id, rank = unpack(cmsgpack.unpack(member))
  return { job = job_id, domain = domain, url_id = url_id, rank = rank }
end
