# The words that a script may use around its call of bootstrap.sh. Any other gets a snippet and no patch.

# What `compgen -b -k` lists in bash 5. Only these can change the shell that makes the call; a program cannot.
shell_words: >-
  . : [ alias bg bind break builtin caller cd command compgen complete compopt continue declare dirs disown echo enable
  eval exec exit export false fc fg getopts hash help history jobs kill let local logout mapfile popd printf pushd pwd
  read readarray readonly return set shift shopt source suspend test times trap true type typeset ulimit umask unalias
  unset wait if then else elif fi case esac for select while until do done in function time { } ! [[ ]] coproc

# Those that neither set a variable nor decide whether the call is reached.
before: >-
  : [ [[ break case cd continue echo false for if popd pushd pwd test true type ulimit umask until wait while

# On AL2023 these lines run before kubelet starts. So each must end by itself, and have no use for a joined node.
after: >-
  : [ [[ case cd echo exit false for if printf pwd test true ulimit umask
  awk base64 basename cat chgrp chmod chown cp cut date dirname grep gunzip head hostname id install jq ln logger ls mkdir
  mktemp mv rm rmdir sed sort tar tee touch tr uname unzip wc
  curl dnf rpm wget yum
  groupadd modprobe sysctl systemctl timedatectl update-ca-trust useradd usermod

# The options of `set` and of the `#!` line that only trace a script or end it on an error.
options: '[-+][euvxE]*o?|errexit|errtrace|nounset|pipefail|verbose|xtrace'

# What exists only once the node has joined, or is written anew when it joins.
joined_node: 'kubelet|kubernetes|kubeconfig|containerd|/etc/eks|/cni\b|k8s-disks|/log/(?:pods|containers)|localhost|127\.0\.0\.1'
