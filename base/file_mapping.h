#ifndef RANKEX_BASE_FILE_MAPPING_H_
#define RANKEX_BASE_FILE_MAPPING_H_

namespace rankex {

// From now on ReadBytes() copies each file. What is mapped changes when its file is overwritten,
// and ends the process when that is shortened, so a process that outlives its files must not map
// them.
void StopMappingFiles();

}  // namespace rankex

#endif  // RANKEX_BASE_FILE_MAPPING_H_
