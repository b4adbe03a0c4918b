/* List many folders, with the stamps of some of their files. _storage/entries.py is the twin, and
 * takes over wherever this fails, since it can say what is wrong. */
#ifndef TBFRAME_FOLDERS_H
#define TBFRAME_FOLDERS_H

#include "rows.h"

/* Mirrored in entries.py. An entry that is UNLISTED stands for its whole folder. */
enum { IS_STAMPED, IS_FOLDER, IS_LINK, IS_UNSTAMPED, IS_UNLISTED };
typedef struct { int64_t folder, kind, size, modified, changed, inode; } Entry;

/* Each name, and each word, ends in a zero. */
typedef struct { Span words; Buffer names, entries; } Lister;

static int add_entry(Lister *lister, const char *name, Entry entry)
{
    return append(&lister->names, name, strlen(name) + 1) && append(&lister->entries, &entry, sizeof entry);
}

#ifdef _WIN32
static int list_folder(Lister *lister, const char *path, int64_t folder) { return 0; }
#else
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

static int holds_a_word(const char *name, Span words)
{
    for (; words.size; words = after(words, strlen((const char *)words.at) + 1))
        if (strstr(name, (const char *)words.at)) return 1;
    return 0;
}

/* Returns 0 for a time that 64 bits may not hold. */
static int to_nanoseconds(struct timespec time, int64_t *nanoseconds)
{
    if (time.tv_sec < -9000000000 || time.tv_sec > 9000000000) return 0;
    *nanoseconds = (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
    return 1;
}

/* Returns 0 on failure. A file that is of no interest adds no entry. */
static int look_at(Lister *lister, int descriptor, const struct dirent *found, int64_t folder)
{
    const char *name = found->d_name;
    if (!strcmp(name, ".") || !strcmp(name, "..")) return 1;
    if (found->d_type == DT_DIR) return add_entry(lister, name, (Entry){folder, IS_FOLDER});
    if (found->d_type == DT_LNK) return add_entry(lister, name, (Entry){folder, IS_LINK});
    int is_wanted = holds_a_word(name, lister->words);
    if (!is_wanted && found->d_type != DT_UNKNOWN) return 1;
    struct stat status;
    if (fstatat(descriptor, name, &status, AT_SYMLINK_NOFOLLOW)) return 0;
    if (S_ISDIR(status.st_mode)) return add_entry(lister, name, (Entry){folder, IS_FOLDER});
    if (S_ISLNK(status.st_mode)) return add_entry(lister, name, (Entry){folder, IS_LINK});
    if (!is_wanted || !S_ISREG(status.st_mode)) return 1;
    Entry entry = {folder, IS_STAMPED, status.st_size, 0, 0, (int64_t)(status.st_ino & INT64_MAX)};
    if (!to_nanoseconds(status.st_mtim, &entry.modified) || !to_nanoseconds(status.st_ctim, &entry.changed))
        entry.kind = IS_UNSTAMPED;
    return add_entry(lister, name, entry);
}

#if defined(__linux__) && defined(__LP64__)
#include <sys/syscall.h>
#include <unistd.h>

/* Without opendir's stat and buffer, a small folder takes a fifth less time. */
static int list_folder(Lister *lister, const char *path, int64_t folder)
{
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), is_sound = descriptor >= 0;
    _Alignas(struct dirent) char found[32768 + sizeof(struct dirent)];
    long size = 0;
    while (is_sound && (size = syscall(SYS_getdents64, descriptor, found, 32768)) > 0)
        for (char *at = found; is_sound && at < found + size; at += ((struct dirent *)at)->d_reclen)
            is_sound = look_at(lister, descriptor, (struct dirent *)at, folder);
    if (descriptor >= 0) close(descriptor);
    return is_sound && !size;
}
#else
static int list_folder(Lister *lister, const char *path, int64_t folder)
{
    DIR *listing = opendir(path);
    if (!listing) return 0;
    struct dirent *found;
    do {
        errno = 0;
        found = readdir(listing);
    } while (found && look_at(lister, dirfd(listing), found, folder));
    int is_complete = !found && !errno;
    closedir(listing);
    return is_complete;
}
#endif
#endif

/* Each path ends in a zero, and they are numbered from `folder` on. Returns 0 when out of memory. */
static int list_folders(Lister *lister, Span paths, int64_t folder)
{
    for (; paths.size; paths = after(paths, strlen((const char *)paths.at) + 1), folder++) {
        size_t names = lister->names.size, entries = lister->entries.size;
        if (list_folder(lister, (const char *)paths.at, folder)) continue;
        lister->names.size = names, lister->entries.size = entries;
        if (!add_entry(lister, "", (Entry){folder, IS_UNLISTED})) return 0;
    }
    return 1;
}

#endif
