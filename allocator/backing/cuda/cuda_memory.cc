#include "allocator/backing/cuda/cuda_memory.h"

#include <algorithm>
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
  return CommitBlocks(
      address, bytes,
      std::prev(page_size_by_range_.upper_bound(address))->second);
}

bool DeviceMemory::CommitBlocks(uintptr_t address, size_t bytes,
                                size_t block_bytes) {
  if (!CleanUp()) return false;
  std::vector<Block> blocks;
  blocks.reserve(bytes / block_bytes + 1);
  const Result created = context_.Run([&](const Driver& driver) {
    for (size_t done = 0; done < bytes; done += block_bytes) {
      Block block = {.bytes = std::min(block_bytes, bytes - done)};
      const Result result =
          driver.MemCreate(&block.handle, block.bytes, &properties_, 0);
      if (!Ok(result)) return result;
      blocks.push_back(block);
    }
    return Result::kSuccess;
  });
  if (Ok(created) && Map(blocks, address)) return true;
  QueueRelease(blocks);
  CleanUp();
  return false;
}

void DeviceMemory::Release(uintptr_t address, size_t bytes) {
  const std::vector<Block> blocks = BlocksAt(address, bytes);
  QueueUnmap(address, bytes);
  QueueRelease(blocks);
  CleanUp();
}

bool DeviceMemory::Move(uintptr_t from, uintptr_t to, size_t bytes) {
  // A block may be mapped twice, so the old mapping stays until nothing can
  // fail.
  if (!CleanUp()) return false;
  const bool moved = Map(BlocksAt(from, bytes), to);
  if (moved) QueueUnmap(from, bytes);
  CleanUp();
  return moved;
}

std::vector<DeviceMemory::Block> DeviceMemory::BlocksAt(uintptr_t address,
                                                        size_t bytes) const {
  std::vector<Block> blocks;
  const auto end = mapped_.lower_bound(address + bytes);
  for (auto block = mapped_.lower_bound(address); block != end; ++block) {
    blocks.push_back(block->second);
  }
  return blocks;
}

bool DeviceMemory::Map(std::span<const Block> blocks, uintptr_t address) {
  size_t mapped = 0;
  const Result opened = context_.Run([&](const Driver& driver) {
    for (const Block& block : blocks) {
      const Result result =
          driver.MemMap(address + mapped, block.bytes, 0, block.handle, 0);
      if (!Ok(result)) return result;
      mapped_[address + mapped] = block;
      NoteMapping(context_, address + mapped, block.bytes);
      mapped += block.bytes;
    }
    return OpenPages(context_, address, mapped);
  });
  if (!Ok(opened)) QueueUnmap(address, mapped);
  return Ok(opened);
}

void DeviceMemory::QueueUnmap(uintptr_t address, size_t bytes) {
  ForgetPages(address, bytes);
  const auto end = mapped_.lower_bound(address + bytes);
  for (auto block = mapped_.lower_bound(address); block != end;
       block = mapped_.erase(block)) {
    clean_ups_.emplace_back(
        [at = block->first, size = block->second.bytes](const Driver& driver) {
          return driver.MemUnmap(at, size);
        });
  }
}

void DeviceMemory::QueueRelease(std::span<const Block> blocks) {
  for (const Block& block : blocks) {
    clean_ups_.emplace_back([handle = block.handle](const Driver& driver) {
      return driver.MemRelease(handle);
    });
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
