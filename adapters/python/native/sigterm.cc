// The part of bfc/_sigterm.py that must work while Python cannot run. Python
// calls a handler only between two bytecodes of its main thread, so without
// this, a job that hangs in a collective would outlive the signal.
#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <thread>

#include "bfc/bfc.h"

namespace bfc::internal {
namespace {

// How long a doomed process has to begin saving, and to finish.
constexpr std::chrono::seconds kTimeToBegin(3);
constexpr std::chrono::seconds kTimeToFinish(25);

sem_t arrivals;
std::atomic<pid_t> owner = 0;
std::atomic<void (*)(int)> pythons_handler = nullptr;
std::atomic<bool> is_fatal = false;  // The script has no handler of its own.
std::atomic<bool> is_doomed = false;
std::atomic<bool> is_saving = false;

void Die() {
  std::signal(SIGTERM, SIG_DFL);
  kill(getpid(), SIGTERM);
}

void OnSigterm(int number) {
  const int interrupted_errno = errno;
  if (getpid() == owner) {
    if (is_fatal) is_doomed = true;
    sem_post(&arrivals);
  } else if (is_fatal) {
    Die();  // Python forgets a signal that comes just after a fork.
  }
  pythons_handler.load()(number);
  errno = interrupted_errno;
}

void DieInTime() {
  const auto deadline = std::chrono::steady_clock::now() + kTimeToFinish;
  std::this_thread::sleep_for(kTimeToBegin);
  while (is_saving && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  Die();
}

}  // namespace

extern "C" {

// Requires that Python has just installed its handler.
BFC_EXPORT void bfc_python_wrap_sigterm(int fatal) {
  if (owner.exchange(getpid()) != getpid()) {
    sem_init(&arrivals, 0, 0);
    is_doomed = is_saving = false;
  }
  is_fatal = fatal != 0;
  struct sigaction action = {};
  sigaction(SIGTERM, nullptr, &action);
  pythons_handler = action.sa_handler;
  action.sa_handler = OnSigterm;
  sigaction(SIGTERM, &action, nullptr);
}

// Returns whether the signal is to end the process. If so it does, in time,
// even if the caller never gets Python's lock back.
BFC_EXPORT int bfc_python_await_sigterm() {
  while (sem_wait(&arrivals) != 0) {
  }
  if (!is_doomed) return 0;
  std::thread(DieInTime).detach();
  return 1;
}

BFC_EXPORT void bfc_python_set_saving(int saving) { is_saving = saving != 0; }

BFC_EXPORT void bfc_python_die_of_sigterm() { Die(); }

}  // extern "C"
}  // namespace bfc::internal
