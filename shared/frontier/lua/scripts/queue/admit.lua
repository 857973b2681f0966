-- Queues the URLs that the job has not seen. It does nothing while the job has more URLs here than the high-water mark
-- and some of them can spill.
-- Input: job, high_water_mark, urls. Output: must_wait, needs_scheduler, refused = { { index, is_duplicate } }.
-- Uses: admission

return admission.admit_or_stall(input)
