
‚	/host:CPU¯d"7" € " è" €" €H" "*bfc"*mm"7" € " è" €" €H" "*bfc"*mm"7" €@" è" €" €H" "*bfc"*mm"MemoryAllocation"MemoryDeallocation*addr*requested_bytes*allocation_bytes*bytes_allocated*
id*allocator_name*	tf_op