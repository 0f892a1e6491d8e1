# Bash completion for uetdiag. The build fills in the options and names from the program's tables.

# _uetdiag_offer WORDS: the last item of $typed, which commas may separate, is completed.
_uetdiag_offer() {
    local last=${typed##*,}
    mapfile -t COMPREPLY < <(compgen -P "${typed%"$last"}" -W "$1" -- "$last")
}

# _uetdiag_offer_paths file|directory [PREFIX]
_uetdiag_offer_paths() {
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -P "${2-}" -A "$1" -- "${typed#"${2-}"}")
}

# _uetdiag_offer_entries DIRECTORY
_uetdiag_offer_entries() {
    local path
    for path in "$1/$typed"*; do
        [[ ! -e $path ]] || COMPREPLY+=("${path##*/}")
    done
}

_uetdiag_offer_hosts() {
    if [[ $typed == @* ]]; then
        _uetdiag_offer_paths file @
    elif declare -F _known_hosts_real >/dev/null; then
        _known_hosts_real -a -- "$typed"
    else
        mapfile -t COMPREPLY < <(compgen -A hostname -- "$typed")
    fi
}

# _uetdiag_offer_values OPTION VALUE-NAME
_uetdiag_offer_values() {
    local checks='@CHECK_NAMES@'
    local tests='@TEST_NAMES@'
    local causes='@CAUSE_NAMES@'

    case $1:$2 in
    -D:* | --diagnoses:* | --hpc-checks:*) _uetdiag_offer "$checks" ;;
    --ignore:*) _uetdiag_offer "$checks $causes" ;;
    --explain:*) _uetdiag_offer "$checks $causes $tests exit" ;;
    --device:* | --exclude:*) _uetdiag_offer_entries /sys/class/infiniband ;;
    --netdev:*) _uetdiag_offer_entries /sys/class/net ;;
    -u:* | --user:*) mapfile -t COMPREPLY < <(compgen -A user -- "$typed") ;;
    --expect:*)
        compopt -o nospace 2>/dev/null
        _uetdiag_offer 'ports= rate= mtu= firmware= latency= bandwidth='
        ;;
    *:TEST*) _uetdiag_offer "$tests" ;;
    *:HOST*) _uetdiag_offer_hosts ;;
    *:FILE* | *:PATH*) _uetdiag_offer_paths file ;;
    *:DIR) _uetdiag_offer_paths directory ;;
    *:*\|*) _uetdiag_offer "${2//|/ }" ;;
    esac
}

_uetdiag() {
    local typed=${COMP_WORDS[COMP_CWORD]} at=$((COMP_CWORD - 1)) values=0 option value_name=
    local -A value_names=(
        [@BASH_OPTIONS@]=''
    )

    COMPREPLY=()
    # Bash makes a word of the = in --format=csv, and of the @ in @hosts.txt.
    [[ $typed != = ]] || typed=
    [[ ${COMP_WORDS[at]} != @ ]] || typed=@$typed
    for (( ; at > 0; at--)); do
        [[ ${COMP_WORDS[at]} != -* ]] || break
        [[ ${COMP_WORDS[at]} == = ]] || values=$((values + 1))
    done
    option=${COMP_WORDS[at]}
    ((at == 0)) || value_name=${value_names[$option]-}

    if [[ $typed != -* && $value_name && ($values == 0 || $value_name == *...) ]]; then
        _uetdiag_offer_values "$option" "$value_name"
    else
        mapfile -t COMPREPLY < <(compgen -W "${!value_names[*]}" -X '-?' -- "$typed")
    fi
    return 0
}

complete -F _uetdiag uetdiag
