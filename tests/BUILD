exports_files(["check_page.sh"])
