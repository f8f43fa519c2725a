exports_files(["packaging/make_wheel.py"])
