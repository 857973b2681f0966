-- Adds ids to the job's filter, and counts the dropped links that come with each new one.
-- Input: job, marks = { { id, dropped } }.
-- Uses: seen_marks

seen_marks.add_or_stall(input)
