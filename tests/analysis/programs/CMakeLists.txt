fleetprof_test(USES analysis/export analysis/names analysis/verify schema/source)
