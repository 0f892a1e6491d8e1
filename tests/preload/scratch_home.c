/* Makes $HOME the user's home. libssh asks the password database, and would read the real ~/.ssh.
 */
#include <dlfcn.h>
#include <pwd.h>
#include <stdlib.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int getpwuid_r(uid_t uid, struct passwd *entry, char *buffer, size_t length, struct passwd **found)
{
    __typeof__(getpwuid_r) *real = dlsym(RTLD_NEXT, "getpwuid_r");
    const int code = real(uid, entry, buffer, length, found);

    entry->pw_dir = getenv("HOME");
    return code;
}
