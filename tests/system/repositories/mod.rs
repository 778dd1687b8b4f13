//! Repositories, inventories, vaults and SSH keys, as people have them.

mod company;
mod git;
mod reading;
mod ssh;

// The cases of each hook, which `versions` runs with other versions of Ansible.
pub use self::reading::{
    a_plugin_is_configured_from_any_source_and_a_teardown_gets_what_it_listed,
    a_tenants_config_may_have_its_cache_and_its_log_where_it_cannot_write,
    each_file_that_cannot_be_read_is_named_without_a_secret, only_the_vaults_of_a_runs_own_hosts_have_to_open,
    several_selections_are_joined_for_a_teardown, var_files_and_vaults_mean_what_they_mean_to_ansible,
};
