"""A run's report in Airflow's UI. Every process of Airflow imports the plugin, so that stays light."""

URL_PREFIX = "/dbtlite"
