-- Takes back a lease whose report cannot be used.
-- Input: lease.
-- Uses: release

release.take_back(input.lease)
