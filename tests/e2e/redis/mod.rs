//! Redis in trouble, and the records of jobs in it.

mod failover;
mod idle_jobs;
mod job_records;
mod memory;
