// Makes up for two gaps in Wine 8. Every Rust program for Windows loads a library of this name, which Wine 8 lacks.
#include <windows.h>
#include <dbghelp.h>
#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *bytes, SIZE_T count) {
    return RtlGenRandom(bytes, (ULONG)count);
}

// Rust unlocks a file twice, and expects the second time to fail as it does on Windows.
static BOOL WINAPI unlock_file(HANDLE file, DWORD start_low, DWORD start_high, DWORD size_low, DWORD size_high) {
    if (UnlockFile(file, start_low, start_high, size_low, size_high)) return TRUE;
    if (GetLastError() == ERROR_LOCK_VIOLATION) SetLastError(ERROR_NOT_LOCKED);
    return FALSE;
}

static void replace_import(const char *name, void *replacement) {
    void *original = GetProcAddress(GetModuleHandleA("kernel32"), name);
    ULONG size;
    void **imports = ImageDirectoryEntryToData(GetModuleHandleA(NULL), TRUE, IMAGE_DIRECTORY_ENTRY_IAT, &size);
    for (ULONG index = 0; imports && index < size / sizeof *imports; index++) {
        if (imports[index] != original) continue;
        DWORD protection;
        VirtualProtect(&imports[index], sizeof *imports, PAGE_READWRITE, &protection);
        imports[index] = replacement;
        VirtualProtect(&imports[index], sizeof *imports, protection, &protection);
    }
}

BOOL WINAPI DllMain(HINSTANCE library, DWORD reason, void *reserved) {
    if (reason == DLL_PROCESS_ATTACH) replace_import("UnlockFile", unlock_file);
    return TRUE;
}
