-- Reads a job's jar for one domain.
-- Input: job, domain. Output: results = its cookies.
-- Uses: cookies

return { results = cookies.load(input.job, input.domain) or {} }
