fleetprof_test(USES analysis/fleet analysis/ops server/fleet)
