#include "runner/launch/ssh_login.h"

#include "core/clock.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define CONNECT_TIMEOUT_MS 10000
#define SSH_STEP_TIMEOUT_S 20L

bool ssh_login_fail(struct ssh_login *login, const char *evidence, const char *fix,
                    const char *summary_format, ...)
{
    va_list arguments;

    va_start(arguments, summary_format);
    login->failure.summary = arena_vprintf(&login->arena, summary_format, arguments);
    va_end(arguments);
    login->failure.cause = CAUSE_HOST_UNREACHABLE;
    login->failure.fix = fix;
    if (evidence && *evidence)
        text_list_add(&login->arena, &login->failure.evidence, "%s", evidence);
    return false;
}

const char *ssh_login_option(struct ssh_login *login, enum ssh_options_e option)
{
    char *value = NULL;

    if (ssh_options_get(login->session, option, &value) != SSH_OK)
        return NULL;
    const char *copy = arena_strdup(&login->arena, value);
    ssh_string_free_char(value);
    return copy;
}

static const char *advice(struct ssh_login *login, const char *what)
{
    return arena_printf(&login->arena, "%s: %s true", what, login->ssh_command);
}

/* Many logins run at once, so none may prompt. */
static int decline_passphrase(const char *prompt, char *buffer, size_t length, int echo, int verify,
                              void *data)
{
    (void)prompt;
    (void)echo;
    (void)verify;
    (void)data;
    memset(buffer, 0, length);
    return -1;
}

/* The user's own choices come after the configuration file, so that they win. */
static bool configure(struct ssh_login *login)
{
    ssh_session session = login->session;
    const long timeout_s = SSH_STEP_TIMEOUT_S;
    const unsigned int port = login->port;
    const int on = 1;

    login->callbacks.auth_function = decline_passphrase;
    ssh_callbacks_init(&login->callbacks);
    if (ssh_set_callbacks(session, &login->callbacks) < 0 ||
        ssh_options_set(session, SSH_OPTIONS_HOST, login->name) < 0 ||
        ssh_options_set(session, SSH_OPTIONS_TIMEOUT, &timeout_s) < 0 ||
        ssh_options_set(session, SSH_OPTIONS_NODELAY, &on) < 0 ||
        (login->user && ssh_options_set(session, SSH_OPTIONS_USER, login->user) < 0) ||
        ssh_options_parse_config(session, NULL) < 0 ||
        (login->user && ssh_options_set(session, SSH_OPTIONS_USER, login->user) < 0) ||
        (port && ssh_options_set(session, SSH_OPTIONS_PORT, &port) < 0))
        return ssh_login_fail(login, ssh_get_error(session), "check ~/.ssh/config",
                              "libssh refused the SSH settings");
    return true;
}

static int connect_within(const struct addrinfo *address, int timeout_ms)
{
    const int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct pollfd writable = {fd, POLLOUT, 0};
    socklen_t length = sizeof(int);
    const int on = 1;
    int code = 0;

    if (fd < 0)
        return -errno;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    if (connect(fd, address->ai_addr, address->ai_addrlen) < 0 && errno != EINPROGRESS)
        code = errno;
    else if (poll(&writable, 1, timeout_ms) <= 0)
        code = ETIMEDOUT;
    else
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &code, &length);
    if (code)
        close(fd);
    return code ? -code : fd;
}

/* libssh would try only the first address, and would not say which way it failed. */
static int connect_to_any(struct ssh_login *login, const struct addrinfo *addresses,
                          unsigned int port)
{
    struct text_list attempts = {0};
    int count = 0;
    int fd = -EHOSTUNREACH;

    for (const struct addrinfo *address = addresses; address; address = address->ai_next)
        count++;
    for (const struct addrinfo *address = addresses; address && fd < 0;
         address = address->ai_next) {
        char numeric[NI_MAXHOST] = "";

        getnameinfo(address->ai_addr, address->ai_addrlen, numeric, sizeof(numeric), NULL, 0,
                    NI_NUMERICHOST);
        fd = connect_within(address, CONNECT_TIMEOUT_MS / (count > 1 ? 2 : 1));
        if (fd >= 0)
            login->address = arena_strdup(&login->arena, numeric);
        else
            text_list_add(&login->arena, &attempts, "%s port %u: %s", numeric, port, strerror(-fd));
    }
    if (fd < 0)
        login->failure.evidence = attempts;
    return fd;
}

static bool open_socket(struct ssh_login *login)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    const char *name = ssh_login_option(login, SSH_OPTIONS_HOST);
    struct addrinfo *addresses = NULL;
    unsigned int port = 0;

    ssh_options_get_port(login->session, &port);
    const int code = getaddrinfo(name, arena_printf(&login->arena, "%u", port), &hints, &addresses);
    if (code)
        return ssh_login_fail(
            login, arena_printf(&login->arena, "%s: %s", name, gai_strerror(code)),
            "check the name, or give the host's address", "the name does not resolve");
    const int fd = connect_to_any(login, addresses, port);
    freeaddrinfo(addresses);
    if (fd == -ECONNREFUSED)
        return ssh_login_fail(login, NULL,
                              advice(login, "start sshd there or open its port, until this works"),
                              "the SSH connection was refused");
    if (fd < 0)
        return ssh_login_fail(
            login, NULL, advice(login, "check that it is up and on the network, until this works"),
            "no SSH connection: %s", strerror(-fd));
    ssh_options_set(login->session, SSH_OPTIONS_FD, &fd);
    return true;
}

static bool handshake(struct ssh_login *login)
{
    if (!ssh_login_option(login, SSH_OPTIONS_PROXYCOMMAND) && !open_socket(login))
        return false;
    if (ssh_connect(login->session) == SSH_OK)
        return true;
    return ssh_login_fail(login, ssh_get_error(login->session),
                          advice(login, "see sshd's log there, and try"),
                          "the SSH handshake failed");
}

static bool authenticate(struct ssh_login *login)
{
    ssh_session session = login->session;
    const int outcome = login->key ? ssh_userauth_publickey(session, NULL, login->key)
                                   : ssh_userauth_publickey_auto(session, NULL, NULL);

    if (outcome == SSH_AUTH_SUCCESS)
        return true;
    if (outcome == SSH_AUTH_ERROR || outcome == SSH_AUTH_AGAIN)
        return ssh_login_fail(login, ssh_get_error(session),
                              advice(login, "see sshd's log there, and try"),
                              "SSH authentication broke off");
    return ssh_login_fail(
        login,
        login->key ? "offered: the key from --key-file"
                   : "offered: ssh-agent's keys, and those in ~/.ssh that need no passphrase",
        advice(login, "give the right --user and --key-file, or ssh-add the key, until this works"),
        "SSH authentication failed: no key was accepted for user %s",
        ssh_login_option(login, SSH_OPTIONS_USER) ?: "(default)");
}

static const char *equivalent_command(struct ssh_login *login)
{
    struct arena *arena = &login->arena;

    return arena_printf(arena, "ssh %s%s%s%s",
                        login->port ? arena_printf(arena, "-p %u ", login->port) : "",
                        login->user ? text_shell_word(arena, login->user) : "",
                        login->user ? "@" : "", text_shell_word(arena, login->name));
}

bool ssh_login_run(struct ssh_login *login)
{
    login->ssh_command = equivalent_command(login);
    login->session = ssh_new();
    if (!login->session)
        out_of_memory();
    return configure(login) && handshake(login) && ssh_verify_host(login) && authenticate(login);
}
