-- Adds ids to the job's filter, and counts what comes with each new one.
-- Input: job, marks = { { id, counts } }, examples.
-- Uses: seen_marks

seen_marks.add_or_stall(input)
