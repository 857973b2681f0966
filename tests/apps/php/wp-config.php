<?php
// The settings of the site. wordpress.py has defined ABSPATH and WP_HOME, and has named MariaDB's socket.

define('DB_NAME', 'wordpress');
define('DB_USER', 'wordpress');
define('DB_PASSWORD', '');
define('DB_HOST', 'localhost');
define('DB_CHARSET', 'utf8mb4');
$table_prefix = 'wp_';

define('WP_SITEURL', WP_HOME);
// This theme has the usual widgets, and is cheaper to render than a theme of blocks.
define('WP_DEFAULT_THEME', 'twentytwentyone');

define('AUTOMATIC_UPDATER_DISABLED', true);
define('DISABLE_WP_CRON', true);
define('DISALLOW_FILE_MODS', true);
define('WP_HTTP_BLOCK_EXTERNAL', true);

require_once ABSPATH . 'wp-settings.php';
