/* The host's key, and the user's. */
#include "runner/launch/ssh_login.h"

#include "runner/file.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static const char *fingerprint(struct arena *arena, ssh_key key)
{
    unsigned char *hash = NULL;
    size_t length = 0;

    if (ssh_get_publickey_hash(key, SSH_PUBLICKEY_HASH_SHA256, &hash, &length) < 0)
        return NULL;
    char *digest = ssh_get_fingerprint_hash(SSH_PUBLICKEY_HASH_SHA256, hash, length);
    const char *line = arena_printf(arena, "it showed %s key %s",
                                    ssh_key_type_to_char(ssh_key_type(key)), digest ?: "");
    ssh_string_free_char(digest);
    ssh_clean_pubkey_hash(&hash);
    return line;
}

/* libssh ignores @revoked. A revoked key is refused whichever names its line lists. */
static bool revoked_in(const char *path, const char *key_base64)
{
    struct arena arena = {0};
    struct file_content content;
    struct error error;
    bool revoked = false;

    if (path && file_read(&arena, path, INT_MAX, &content, &error) == 0) {
        while (content.bytes && !revoked) {
            const char *line = text_trim(strsep(&content.bytes, "\n"));
            revoked = text_starts_with(line, "@revoked") && strstr(line, key_base64);
        }
    }
    arena_free(&arena);
    return revoked;
}

static bool is_revoked(struct ssh_login *login, ssh_key key)
{
    char *base64 = NULL;

    if (ssh_pki_export_pubkey_base64(key, &base64) != SSH_OK)
        return true;
    const bool revoked = revoked_in(ssh_login_option(login, SSH_OPTIONS_KNOWNHOSTS), base64) ||
                         revoked_in(ssh_login_option(login, SSH_OPTIONS_GLOBAL_KNOWNHOSTS), base64);
    ssh_string_free_char(base64);
    return revoked;
}

static bool record_host(struct ssh_login *login)
{
    static pthread_mutex_t one_writer = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&one_writer);
    const int status = ssh_session_update_known_hosts(login->session);
    pthread_mutex_unlock(&one_writer);
    return status == SSH_OK ||
           ssh_login_fail(login, ssh_get_error(login->session), "make ~/.ssh/known_hosts writable",
                          "its new host key could not be recorded");
}

static const char *forget_command(struct ssh_login *login)
{
    struct arena *arena = &login->arena;
    const char *name = ssh_login_option(login, SSH_OPTIONS_HOST);
    unsigned int port = 0;

    ssh_options_get_port(login->session, &port);
    if (port != 22)
        name = arena_printf(arena, "[%s]:%u", name, port);
    return arena_printf(arena,
                        "if the host was reinstalled, forget the old key and run again with "
                        "--accept-new: ssh-keygen -R %s",
                        text_shell_word(arena, name));
}

bool ssh_verify_host(struct ssh_login *login)
{
    ssh_key key = NULL;

    if (ssh_get_server_publickey(login->session, &key) != SSH_OK)
        return ssh_login_fail(login, ssh_get_error(login->session), "see sshd's log there",
                              "it showed no host key");
    const char *shown = fingerprint(&login->arena, key);
    const bool revoked = is_revoked(login, key);
    ssh_key_free(key);
    if (revoked)
        return ssh_login_fail(login, shown, "give the host a new key; this one must not be trusted",
                              "its SSH host key is revoked in known_hosts");
    switch (ssh_session_is_known_server(login->session)) {
    case SSH_KNOWN_HOSTS_OK:
        return true;
    case SSH_KNOWN_HOSTS_CHANGED:
    case SSH_KNOWN_HOSTS_OTHER:
        return ssh_login_fail(login, shown, forget_command(login),
                              "its SSH host key has changed from the one in known_hosts");
    case SSH_KNOWN_HOSTS_ERROR:
        return ssh_login_fail(login, ssh_get_error(login->session), "check ~/.ssh/known_hosts",
                              "its SSH host key could not be verified");
    default:
        if (login->accept_new)
            return record_host(login);
        return ssh_login_fail(login, shown, "if that key is right, run again with --accept-new",
                              "its SSH host key is unknown: it is not in known_hosts");
    }
}

static volatile sig_atomic_t ctrl_c_seen;

static void note_ctrl_c(int number)
{
    (void)number;
    ctrl_c_seen = true;
}

/*
 * Ctrl-C is blocked for the event loop, which is not turning yet. Here it breaks off the read, so
 * that libssh turns the echo on again, and is then left pending.
 */
static int ask_until_ctrl_c(const char *question, char *buffer, size_t length, int echo, int verify)
{
    struct sigaction earlier;
    sigset_t ctrl_c;
    sigset_t blocked;

    sigemptyset(&ctrl_c);
    sigaddset(&ctrl_c, SIGINT);
    sigaction(SIGINT, &(struct sigaction){.sa_handler = note_ctrl_c}, &earlier);
    sigprocmask(SIG_UNBLOCK, &ctrl_c, &blocked);
    const int status = ssh_getpass(question, buffer, length, echo, verify);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    sigaction(SIGINT, &earlier, NULL);
    if (ctrl_c_seen)
        (void)raise(SIGINT);
    return status;
}

static int ask_passphrase(const char *prompt, char *buffer, size_t length, int echo, int verify,
                          void *path)
{
    char question[PATH_MAX];

    (void)prompt;
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return -1;
    (void)snprintf(question, sizeof(question), "Passphrase for %s: ", (const char *)path);
    return ask_until_ctrl_c(question, buffer, length, echo, verify);
}

int ssh_read_key(const char *path, ssh_key *key, struct error *error)
{
    char name[PATH_MAX];
    ssh_key certificate = NULL;

    if (access(path, R_OK) < 0)
        return error_from_errno(error, "cannot read the key file %s", path);
    (void)snprintf(name, sizeof(name), "%s", path);
    if (ssh_pki_import_privkey_file(path, NULL, ask_passphrase, name, key) != SSH_OK)
        return FAIL_WITH(error, EINVAL,
                         "%s is not a private key, or needs a passphrase (then ssh-add it and "
                         "leave out --key-file)",
                         path);
    (void)snprintf(name, sizeof(name), "%s-cert.pub", path);
    if (access(name, R_OK) == 0 && ssh_pki_import_cert_file(name, &certificate) == SSH_OK)
        ssh_pki_copy_cert_to_privkey(certificate, *key);
    ssh_key_free(certificate);
    return 0;
}
