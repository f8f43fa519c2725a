// For `bfc run --stacks`: puts Python's call stack in an operator's name, in
// the form that dump/formats/stacks_in_names.h reads.
#ifndef BFC_ADAPTERS_PYTHON_NATIVE_PYTHON_STACK_H_
#define BFC_ADAPTERS_PYTHON_NATIVE_PYTHON_STACK_H_

#include "bfc/bfc.h"

extern "C" {

// Requires that Python is running in this process.
BFC_EXPORT void bfc_python_record_stacks(int enabled);

// `op_name` itself, unless stacks are being recorded. The result lasts until
// this thread's next call. May wait for the GIL.
BFC_EXPORT const char* bfc_python_with_stack(const char* op_name);

}  // extern "C"

#endif  // BFC_ADAPTERS_PYTHON_NATIVE_PYTHON_STACK_H_
