#include "adapters/python/native/python_stack.h"

#include <dlfcn.h>

#include <atomic>
#include <cstddef>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace bfc::internal {
namespace {

using Object = void*;

// A function of the interpreter that has loaded this library.
template <typename Result, typename... Arguments>
auto Find(const char* name) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_DEFAULT, name));
}

// These calls are the same from Python 3.9 on, so one library serves them all.
class Python {
 public:
  void AppendStack(std::string& name) const {
    // Any other thread has no frames, and the GIL's holder may be waiting for
    // it.
    if (this_threads_state_() == nullptr) return;
    const int gil = take_gil_();
    Object error[3];
    fetch_error_(&error[0], &error[1], &error[2]);
    Object frame = current_frame_();
    keep_(frame);
    while (frame != nullptr) {
      AppendFrame(frame, name);
      Object caller = caller_of_(frame);
      drop_(frame);
      frame = caller;
    }
    restore_error_(error[0], error[1], error[2]);
    release_gil_(gil);
  }

 private:
  void AppendFrame(Object frame, std::string& name) const {
    Object code = code_of_(frame);
    Object file = attribute_(code, "co_filename");
    Object function = attribute_(code, "co_name");
    // Every row of a trace repeats the name, so it is kept short.
    std::string_view path = Text(file);
    if (const size_t at = path.rfind("site-packages/"); at != path.npos) {
      path.remove_prefix(at);
    }
    if (!path.starts_with("site-packages/bfc/") &&
        !path.starts_with("<frozen") &&
        Text(function) != "_wrapped_call_impl") {
      absl::StrAppend(&name, " @ ", path, ":", line_of_(frame), " ",
                      Text(function));
    }
    for (Object object : {code, file, function}) drop_(object);
  }

  std::string_view Text(Object string) const {
    const char* text = string == nullptr ? nullptr : utf8_(string, nullptr);
    if (text == nullptr) clear_error_();
    return text == nullptr ? "?" : text;
  }

  Object (*this_threads_state_)() =
      Find<Object>("PyGILState_GetThisThreadState");
  int (*take_gil_)() = Find<int>("PyGILState_Ensure");
  void (*release_gil_)(int) = Find<void, int>("PyGILState_Release");
  void (*fetch_error_)(Object*, Object*, Object*) =
      Find<void, Object*, Object*, Object*>("PyErr_Fetch");
  void (*restore_error_)(Object, Object, Object) =
      Find<void, Object, Object, Object>("PyErr_Restore");
  void (*clear_error_)() = Find<void>("PyErr_Clear");
  void (*keep_)(Object) = Find<void, Object>("Py_IncRef");
  void (*drop_)(Object) = Find<void, Object>("Py_DecRef");
  Object (*current_frame_)() = Find<Object>("PyEval_GetFrame");
  Object (*caller_of_)(Object) = Find<Object, Object>("PyFrame_GetBack");
  Object (*code_of_)(Object) = Find<Object, Object>("PyFrame_GetCode");
  int (*line_of_)(Object) = Find<int, Object>("PyFrame_GetLineNumber");
  Object (*attribute_)(Object, const char*) =
      Find<Object, Object, const char*>("PyObject_GetAttrString");
  const char* (*utf8_)(Object, ptrdiff_t*) =
      Find<const char*, Object, ptrdiff_t*>("PyUnicode_AsUTF8AndSize");
};

std::atomic<bool> recording = false;

}  // namespace
}  // namespace bfc::internal

void bfc_python_record_stacks(int enabled) {
  bfc::internal::recording = enabled != 0;
}

const char* bfc_python_with_stack(const char* op_name) {
  if (!bfc::internal::recording.load(std::memory_order_relaxed)) return op_name;
  static const bfc::internal::Python python;
  thread_local std::string kept;
  // Not built in `kept`: with the GIL, a finalizer may run an operator.
  std::string name = op_name;
  python.AppendStack(name);
  kept.swap(name);
  return kept.c_str();
}
