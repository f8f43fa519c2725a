#include "allocator/backing/cuda/cuda_memory.h"

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <span>
#include <vector>

#include "allocator/backing/cuda/cuda_driver.h"
#include "allocator/backing/cuda/cuda_peers.h"

namespace bfc::internal::cuda {

std::optional<uintptr_t> DeviceMemory::AcquireRegion(size_t bytes) {
  CleanUp();
  DevicePointer address = 0;
  const Result result = context_.Run(
      [&](const Driver& driver) { return driver.MemAlloc(&address, bytes); });
  return Ok(result) ? std::optional(address) : std::nullopt;
}

void DeviceMemory::ReleaseRegion(uintptr_t address) {
  clean_ups_.emplace_back(
      [=](const Driver& driver) { return driver.MemFree(address); });
  CleanUp();
}

std::optional<uintptr_t> DeviceMemory::Reserve(size_t bytes, size_t page_size) {
  DevicePointer address = 0;
  const Result result = context_.Run([&](const Driver& driver) {
    return driver.MemAddressReserve(&address, bytes, page_size, 0, 0);
  });
  if (!Ok(result)) return std::nullopt;
  page_size_by_range_[address] = page_size;
  return address;
}

void DeviceMemory::Unreserve(uintptr_t address, size_t bytes) {
  page_size_by_range_.erase(address);
  clean_ups_.emplace_back([=](const Driver& driver) {
    return driver.MemAddressFree(address, bytes);
  });
  CleanUp();
}

bool DeviceMemory::Commit(uintptr_t address, size_t bytes) {
  if (!CleanUp()) return false;
  const size_t page_size = PageSizeAt(address);
  std::vector<MemoryHandle> pages;
  const Result created = context_.Run([&](const Driver& driver) {
    while (pages.size() < bytes / page_size) {
      MemoryHandle page = 0;
      const Result result = driver.MemCreate(&page, page_size, &properties_, 0);
      if (!Ok(result)) return result;
      pages.push_back(page);
    }
    return Result::kSuccess;
  });
  if (Ok(created) && Map(pages, address)) return true;
  QueueRelease(pages);
  CleanUp();
  return false;
}

void DeviceMemory::Release(uintptr_t address, size_t bytes) {
  const std::vector<MemoryHandle> pages = HandlesAt(address, bytes);
  QueueUnmap(address, bytes);
  QueueRelease(pages);
  CleanUp();
}

bool DeviceMemory::Move(uintptr_t from, uintptr_t to, size_t bytes) {
  // A page may be mapped twice, so the old mapping stays until nothing can
  // fail.
  if (!CleanUp()) return false;
  const bool moved = Map(HandlesAt(from, bytes), to);
  if (moved) QueueUnmap(from, bytes);
  CleanUp();
  return moved;
}

size_t DeviceMemory::PageSizeAt(uintptr_t address) const {
  return std::prev(page_size_by_range_.upper_bound(address))->second;
}

std::vector<MemoryHandle> DeviceMemory::HandlesAt(uintptr_t address,
                                                  size_t bytes) const {
  std::vector<MemoryHandle> pages;
  const auto end = handle_by_page_.lower_bound(address + bytes);
  for (auto page = handle_by_page_.find(address); page != end; ++page) {
    pages.push_back(page->second);
  }
  return pages;
}

bool DeviceMemory::Map(std::span<const MemoryHandle> pages, uintptr_t address) {
  const size_t page_size = PageSizeAt(address);
  size_t mapped = 0;
  const Result opened = context_.Run([&](const Driver& driver) {
    for (const MemoryHandle page : pages) {
      const Result result =
          driver.MemMap(address + mapped, page_size, 0, page, 0);
      if (!Ok(result)) return result;
      handle_by_page_[address + mapped] = page;
      mapped += page_size;
    }
    return OpenPages(context_, address, mapped, page_size);
  });
  if (!Ok(opened)) QueueUnmap(address, mapped);
  return Ok(opened);
}

void DeviceMemory::QueueUnmap(uintptr_t address, size_t bytes) {
  const size_t page_size = PageSizeAt(address);
  ForgetPages(address, bytes);
  for (uintptr_t page = address; page < address + bytes; page += page_size) {
    handle_by_page_.erase(page);
    clean_ups_.emplace_back(
        [=](const Driver& driver) { return driver.MemUnmap(page, page_size); });
  }
}

void DeviceMemory::QueueRelease(std::span<const MemoryHandle> pages) {
  for (const MemoryHandle page : pages) {
    clean_ups_.emplace_back(
        [=](const Driver& driver) { return driver.MemRelease(page); });
  }
}

bool DeviceMemory::CleanUp() {
  if (clean_ups_.empty()) return true;
  return Ok(context_.Run([&](const Driver& driver) {
    for (; !clean_ups_.empty(); clean_ups_.pop_front()) {
      const Result result = clean_ups_.front()(driver);
      if (!Ok(result)) return result;
    }
    return Result::kSuccess;
  }));
}

}  // namespace bfc::internal::cuda
